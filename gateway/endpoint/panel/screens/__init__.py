"""The actions of each screen of the panel."""
