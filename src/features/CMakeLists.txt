podium_layer(features silver)
