"""A sample of the simulated sites. `simulation.py` says how to run more of them."""

from tests.core.model.health import simulation
from tests.core.model.health.simulation import FAULTS, Site, mistakes

# The first site of each kind, without and with the companion.
SEEDS = {(s.fault, s.watcher.has_companion): n for n in range(400, -1, -1) for s in [Site(n)]}
# Coincidences that one site in a thousand meets.
RARE_SEEDS = (5675, 6081, 6195, 7481)


def test_no_fault_is_missed_and_nothing_sound_is_warned_of():
    assert {fault for fault, _ in SEEDS} == {"", *FAULTS}
    seeds = (*SEEDS.values(), *RARE_SEEDS)
    assert {seed: wrong for seed in seeds if (wrong := mistakes(seed)[0])} == {}


def test_the_simulation_notices_rules_that_are_blind_or_impatient(monkeypatch):
    monkeypatch.setattr("cronloupe_core.model.health.judge.failing", lambda *_: None)
    assert "misses" in mistakes(SEEDS["crashes", True])[0][0]
    monkeypatch.setattr("cronloupe_core.model.health.rhythm.Rhythm.patience", 60)
    assert any(simulation.mistakes(seed)[0] for seed in range(20) if not Site(seed).fault)
