<?php
// A part of PHP's error log, as it may leave the server.

/** Returns the last entries between two offsets, without the site's secrets or a trace's arguments. */
function cronloupe_log_entries($file, int $start, int $end): array
{
    $length = min($end - $start, 65536);
    $text = $length > 0 ? (string) stream_get_contents($file, $length, $end - $length) : '';
    $entries = preg_split('~\r?\n(?=\[\d\d-\w{3}-\d{4} )~', trim($text), -1, PREG_SPLIT_NO_EMPTY);
    // An entry that was cut in two may begin in the middle of a secret.
    $entries = array_slice($entries, $length < $end - $start ? 1 : 0);
    return array_map(function (string $entry): string {
        return cronloupe_problem('', $entry)['message'];
    }, array_slice($entries, -50));
}
