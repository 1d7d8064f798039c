#include "serving/training/trainer.h"
