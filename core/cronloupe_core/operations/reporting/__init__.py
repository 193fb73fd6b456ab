"""What a site keeps so that it can report by itself: expectations, alerts and snoozes."""
