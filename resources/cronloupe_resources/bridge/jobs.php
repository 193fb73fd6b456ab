<?php
// For commands that run the site's code: reports each job's start, its problems and its end.

final class Cronloupe_Job
{
    const MAX_WARNINGS = 100;

    private static $has_run = false;
    private $began;
    private $earlier_peak = 0;
    private $warned = [];
    private $requests;
    private $trace = [];
    private $log_start = 0;

    /** Returns whether the next job may share this process. */
    public static function run(callable $work): bool
    {
        if (!Cronloupe_Bridge::send('started')) {
            return false;
        }
        $job = new self();
        Cronloupe_Bridge::$on_death = function ($cause) use ($job) {
            // A wp_die without a message is how many working plugins end.
            $cause = $cause && $cause['message'] !== '' ? $cause : null;
            $job->end($cause ? 'failed' : 'exited', $cause);
        };
        // Problems are reported apart from the output. The site's own log still gets them.
        @ini_set('display_errors', '0');
        if (!ini_get('error_log')) {
            @ini_set('log_errors', '0');
        }
        cronloupe_watch_errors(function (...$error) use ($job) {
            $job->note(...$error);
        });
        if (function_exists('memory_reset_peak_usage')) {
            memory_reset_peak_usage();
        } elseif (self::$has_run) {
            $job->earlier_peak = memory_get_peak_usage();
        }
        self::$has_run || PHP_SAPI !== 'cli' || $job->check_user();
        self::$has_run = true;
        $job->requests = new Cronloupe_Requests(null, true);
        // A login to wp-admin gives no right to the log, so only the command line reads it.
        if (PHP_SAPI === 'cli' && @is_file((string) ini_get('error_log'))) {
            $job->log_start = (int) filesize(ini_get('error_log'));
            clearstatcache();
        }
        $job->began = microtime(true);
        $cause = null;
        try {
            $work($job);
        } catch (Throwable $thrown) {
            do_action('cronloupe_job_threw', $thrown);
            $job->trace($thrown);
            $message = 'Uncaught ' . get_class($thrown) . ': ' . $thrown->getMessage();
            $cause = cronloupe_problem('Fatal error', $message, $thrown->getFile(), $thrown->getLine());
            if (ini_get('error_log')) {
                error_log("PHP Fatal error:  Uncaught $thrown");
            }
        }
        restore_error_handler();
        Cronloupe_Bridge::flush();
        Cronloupe_Bridge::$on_death = null;
        $job->end($cause ? 'failed' : 'returned', $cause);
        return !$cause;
    }

    public function trace(Throwable $thrown)
    {
        $this->trace = cronloupe_trace(array_filter($thrown->getTrace(), function (array $frame): bool {
            return ($frame['file'] ?? '') !== __FILE__;
        }));
    }

    public function warn(string $kind, string $message, string $file = '', int $line = 0)
    {
        $same = "$file:$line:$message";
        if (!isset($this->warned[$same]) && count($this->warned) < self::MAX_WARNINGS) {
            $this->warned[$same] = true;
            Cronloupe_Bridge::send('warning', cronloupe_problem($kind, $message, $file, $line));
        }
    }

    /** The uploads folder belongs to the web server's user, unless a group or everyone may write there. */
    private function check_user()
    {
        $folder = wp_upload_dir(null, false)['basedir'];
        $is_private = is_dir($folder) && !(fileperms($folder) & 0022);
        if ($is_private && function_exists('posix_geteuid') && posix_geteuid() !== fileowner($folder)) {
            $owner = posix_getpwuid(fileowner($folder))['name'] ?? '#' . fileowner($folder);
            $this->warn('Warning', "The site's uploads belong to $owner, but this ran as another user, so the"
                . " site may be unable to change files that it created. Use the PHP command: sudo -n -u $owner php");
        }
    }

    private function note(int $level, string $message, string $file = '', int $line = 0)
    {
        if (error_reporting() & $level && !cronloupe_is_fatal($level)) {
            $this->warn(cronloupe_error_kind($level), $message, $file, $line);
        }
    }

    private function stop_requests(): array
    {
        $noted = $this->requests ? $this->requests->stop() : [];
        foreach ($noted['requests'] ?? [] as $at => $request) {
            $noted['requests'][$at]['error'] = cronloupe_problem('', $request['error'] ?? '')['message'];
        }
        return $noted;
    }

    private function log_entries(): array
    {
        $path = (string) ini_get('error_log');
        $file = PHP_SAPI === 'cli' && @is_file($path) ? @fopen($path, 'rb') : null;
        return $file ? cronloupe_log_entries($file, $this->log_start, fstat($file)['size']) : [];
    }

    private function end(string $ending, $cause)
    {
        Cronloupe_Bridge::send('ended', [
            'ending' => $ending,
            'cause' => $cause,
            'details' => ['error' => ['trace' => $this->trace]] + $this->stop_requests(),
            'log' => $this->log_entries(),
            'seconds' => microtime(true) - $this->began,
            'peak_memory' => memory_get_peak_usage() > $this->earlier_peak ? memory_get_peak_usage() : null,
        ]);
    }
}
