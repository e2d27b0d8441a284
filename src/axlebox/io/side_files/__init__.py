"""The files that go with recordings: tables that people type, gauge traces and profiles."""
