"""Between the app and the terminal: keys and clicks in order, painted frames, the bell."""
