"""The compiled training that all the networks share."""
