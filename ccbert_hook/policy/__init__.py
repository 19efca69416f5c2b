"""What a team decides: settings, levels, dismissals and gates."""
