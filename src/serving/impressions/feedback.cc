#include "serving/impressions/feedback.h"
