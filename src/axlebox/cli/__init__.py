"""Commands: parse options, call one workflow, print."""
