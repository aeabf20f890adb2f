#include "recorder/ingest/alloc_weight.h"

#include <math.h>

double alloc_weight(double size, double interval)
{
    return size / -expm1(-size / interval);
}

/*
 * In units of the interval: the mean bytes up to the next sample, if all objects have this size.
 * A gap outlasts g with probability exp(-g - overshoot) + max(0, exp(-g) - exp(-overshoot)), which
 * is summed here over g = 0, size, 2 size...
 */
static double mean_run(double size, double overshoot)
{
    double fits = exp(-overshoot);
    double objects = ceil(overshoot / size);
    return alloc_weight(size, 1) * (fits - expm1(-objects * size)) - objects * size * fits;
}

double alloc_weight_shortened(double size, double previous_size, double interval)
{
    enum {
        STEPS = 16,
        FITS_THREADS_BUFFER = 8192
    };
    double previous = previous_size / interval, sum = 0;
    /* Inside a thread's allocation buffer, the JVM takes the point to lie at the object's start. */
    if (previous_size <= FITS_THREADS_BUFFER)
        return mean_run(size / interval, previous) * interval;
    /* The JVM does not tell where in the previous object its sampling point lay. */
    for (int i = 0; i < STEPS; i++) {
        double point = -log1p(expm1(-previous) * (i + 0.5) / STEPS);
        sum += mean_run(size / interval, fmax(previous - point, 0));
    }
    return sum / STEPS * interval;
}
