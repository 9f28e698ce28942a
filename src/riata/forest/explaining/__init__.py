"""What a fitted forest's predictions depend on."""
