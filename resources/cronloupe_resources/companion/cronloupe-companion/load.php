<?php
/*
 * Loads all at once, so that an update cannot mix two versions later in a long run.
 *
 * site_code.php and problem.php, like forget.php, are the bridge's files. Their copies here have
 * functions named cronloupe_companion_…, since both can be in one process.
 */

require_once __DIR__ . '/site_code.php';
require_once __DIR__ . '/problem.php';
require_once __DIR__ . '/Masking.php';
require_once __DIR__ . '/Table.php';
require_once __DIR__ . '/Notes.php';
require_once __DIR__ . '/Trigger.php';
require_once __DIR__ . '/Ending.php';
require_once __DIR__ . '/Usage.php';
require_once __DIR__ . '/Job.php';
require_once __DIR__ . '/Recorder.php';

return true;
