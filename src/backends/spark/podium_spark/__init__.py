"""Runs the steps that Podium plans on Spark. The podium program carries these files."""
