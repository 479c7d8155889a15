"""Large results, stored whole and passed around by reference."""
