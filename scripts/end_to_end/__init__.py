"""The stages of scripts/e2e, and what they share."""
