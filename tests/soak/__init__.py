"""Many mixed runs on several processes, while each part is killed, paused and restarted: `python -m tests.soak`."""
