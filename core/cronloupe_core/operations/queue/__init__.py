"""Changing and running Action Scheduler's actions."""
