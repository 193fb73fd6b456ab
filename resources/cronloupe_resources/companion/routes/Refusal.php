<?php

namespace Cronloupe\Companion\Routes;

use Exception;

/** A command that was not carried out. The app has the words for each reason. */
final class Refusal extends Exception
{
    public string $reason;
    public $detail;

    public function __construct(string $reason, $detail = '')
    {
        parent::__construct($reason);
        $this->reason = $reason;
        $this->detail = $detail;
    }
}
