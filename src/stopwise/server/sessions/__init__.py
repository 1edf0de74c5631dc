"""How stored sessions begin, move on and are shown. Nothing here knows HTTP's routes."""
