"""The smallest model in LightGBM's text format."""


def one_split(name, threshold, low, high):
    """Gives `low` up to `threshold` and for a missing value, and otherwise `high`."""
    return f"""tree
version=v4
num_class=1
max_feature_idx=0
objective=regression
feature_names={name}

Tree=0
num_leaves=2
num_cat=0
split_feature=0
split_gain=1
threshold={threshold}
decision_type=10
left_child=-1
right_child=-2
leaf_value={low} {high}

end of trees
"""
