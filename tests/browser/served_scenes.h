/* The scenes of scenes.c that have served requests. */
#pragma once

#include "tests/unit/scene.h"

void scene_of_shop(struct scene *s);
void scene_of_deadlock(struct scene *s);
