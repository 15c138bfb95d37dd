"""A model made fit to map with: trained on the site table, with its interval and applicability."""
