podium_layer(base dep::xxhash Threads::Threads)
