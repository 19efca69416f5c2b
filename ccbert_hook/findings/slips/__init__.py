"""Slips. Each proposer offers many places, each with its repair and evidence, and one learnt ranker picks the few."""
