"""The one step that every simulation, replay, forecast and live test takes: select, answer, estimate."""
