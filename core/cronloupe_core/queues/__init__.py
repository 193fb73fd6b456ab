"""Job queues that keep their work in tables of their own."""
