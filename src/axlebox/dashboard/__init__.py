"""The fleet's web pages and JSON API."""
