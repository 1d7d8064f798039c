podium_layer(values base dep::simdjson)
