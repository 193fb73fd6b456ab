"""Scheduled posts and update checks."""

from cronloupe_core.model.health.edits import UPDATE_HOOKS
from cronloupe_core.model.health.finding import Severity
from tests.core.operations.health.cases import fault, healthy

FUTURE_POST = """
[$title, $shift, $keeps_event] = $input;
$date = gmdate('Y-m-d H:i:s', time() + 9999);
$id = wp_insert_post(['post_title' => $title, 'post_status' => 'future', 'post_date_gmt' => $date]);
wp_clear_scheduled_hook('publish_future_post', [$id]);
$date = gmdate('Y-m-d H:i:s', time() + $shift);
$GLOBALS['wpdb']->update(
    $GLOBALS['wpdb']->posts, ['post_date' => $date, 'post_date_gmt' => $date], ['ID' => $id]
);
if ($keeps_event) { wp_schedule_single_event(time() + $shift, 'publish_future_post', [$id]); }
return $id;
"""


def it_is_published(patient, post):
    patient.run_cron()
    assert patient.wordpress.php("return get_post_status($input);", post) == "publish"
    assert patient.wordpress.events("publish_future_post") == []


def its_event_is_at_its_date(wordpress, post):
    due = wordpress.php("return get_post_time('U', true, $input);", post)
    events = wordpress.events("publish_future_post")
    assert [(event.timestamp, event.args) for event in events] == [(due, [post])]


@fault("missed-posts", says=["Café & news"])
def a_post_that_missed_its_schedule(patient):
    post = patient.wordpress.php(FUTURE_POST, ["Café &amp; news", -600, False])
    patient.run_cron()
    assert (yield).posts == (post,)
    it_is_published(patient, post)


@fault("missed-posts")
def a_missed_post_whose_event_is_set_too_late(patient):
    post = patient.wordpress.php(FUTURE_POST, ["Late event", -600, False])
    patient.wordpress.schedule("publish_future_post", [post], 86400)
    yield
    it_is_published(patient, post)


@fault("unscheduled-posts")
def a_post_without_an_event(patient):
    post = patient.wordpress.php(FUTURE_POST, ["Tomorrow", 86400, False])
    yield
    its_event_is_at_its_date(patient.wordpress, post)


@fault("mistimed-posts", says=["published late"], severity=Severity.WARNING)
def an_event_after_its_post(patient):
    post = patient.wordpress.php(FUTURE_POST, ["Soon", 3600, False])
    patient.wordpress.schedule("publish_future_post", [post], 5 * 3600)
    yield
    its_event_is_at_its_date(patient.wordpress, post)


@fault("mistimed-posts", severity=Severity.NOTICE, fix=None)
def an_event_before_its_post(patient):
    post = patient.wordpress.php(FUTURE_POST, ["Later", 3600, False])
    patient.wordpress.schedule("publish_future_post", [post], -1)
    yield
    patient.run_cron()
    its_event_is_at_its_date(patient.wordpress, post)


@fault("missing-update-checks", hooks=UPDATE_HOOKS)
def missing_update_checks(patient):
    wordpress, hooks = patient.wordpress, list(UPDATE_HOOKS)
    wordpress.add_mu_plugin("remove_action('init', 'wp_schedule_update_checks');")
    wordpress.php("array_map('wp_unschedule_hook', $input);", hooks)
    yield
    assert (
        wordpress.php("return array_map('wp_get_schedule', $input);", hooks) == ["twicedaily"] * 3
    )


@healthy()
def a_post_in_another_time_zone(patient):
    patient.wordpress.php(
        """update_option('timezone_string', 'Asia/Kolkata');
        $date = wp_date('Y-m-d H:i:s', time() + 7200);
        wp_insert_post(['post_title' => 'A', 'post_status' => 'future', 'post_date' => $date]);"""
    )
    assert patient.wordpress.events("publish_future_post")
