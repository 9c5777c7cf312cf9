"""A result as one HTML page, and the tables and figures that go with it."""
