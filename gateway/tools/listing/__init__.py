"""Makes what children list fit for clients and model APIs, which refuse a whole list over one odd entry."""
