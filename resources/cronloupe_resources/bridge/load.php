<?php
// The end of every bridge script. WordPress must be loaded in the global scope.

if (Cronloupe_Bridge::$request['load'] !== 'nothing') {
    require Cronloupe_Bridge::prepare();
    Cronloupe_Bridge::check_site();
    Cronloupe_Bridge::flush();
    Cronloupe_Look::ask_for_transients();
}
Cronloupe_Bridge::send('loaded');
Cronloupe_Bridge::answer(cronloupe_command(Cronloupe_Bridge::$request['data']));
