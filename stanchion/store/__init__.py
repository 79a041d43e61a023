"""Tables, migrations and every transaction."""
