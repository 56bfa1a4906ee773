"""What needs the person, what each run is doing and what is news, for any front end."""
