"""Matches between agents, their statistics, and reports."""
