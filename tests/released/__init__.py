"""The guard for what a release promised. docs/contributing.md says what it checks and how it is renewed."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BASELINE = Path(__file__).with_name("baseline")
