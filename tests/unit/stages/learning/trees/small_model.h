#pragma once

namespace podium::learning {

/// Tree 0 gives 1 if `price` is at most 10 or missing, or else 2 for kinds 1 and 33, or else 3.
/// Tree 1 gives `0.5 + 2 * price`, or 7 if that is missing.
inline constexpr const char* kSmallModel = R"(tree
version=v4
num_class=1
max_feature_idx=2
objective=lambdarank
feature_names=price unused kind
feature_infos=[0:20] none -1:0:1:33

Tree=0
num_leaves=3
num_cat=1
split_feature=0 2
split_gain=3 1
threshold=10 0
decision_type=10 1
left_child=-1 -2
right_child=1 -3
leaf_value=1 2 3
cat_boundaries=0 2
cat_threshold=2 2

Tree=1
num_leaves=1
leaf_value=7
is_linear=1
leaf_const=0.5
num_features=1
leaf_features=0
leaf_coeff=2

end of trees

parameters:
[categorical_feature: 2]
end of parameters

pandas_categorical:null
)";

}  // namespace podium::learning
