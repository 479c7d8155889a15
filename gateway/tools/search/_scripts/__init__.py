"""Programs that run in processes of their own, perhaps on another Python. They import nothing of the gateway."""
