"""Moving in: importing from clients, connecting them, and finding what is wrong."""
