#include "layer.h"

#include <lsquare.h>
#include <math.h>

struct line erg_csapp_fit(const double *x, const double *y, long count)
{
    double mean_x = 0, mean_y = 0, xx = 0, xy = 0;
    bool has_two_places = false;
    for (long i = 0; i < count; i++) {
        mean_x += x[i] / count;
        mean_y += y[i] / count;
        has_two_places |= x[i] != x[0];
    }
    if (!has_two_places) {
        erg_csapp_refuse("a line needs points at two or more different counts");
        return (struct line){NAN, NAN, NAN, NAN};
    }
    for (long i = 0; i < count; i++) {
        xx += (x[i] - mean_x) * (x[i] - mean_x);
        xy += (x[i] - mean_x) * (y[i] - mean_y);
    }
    struct line line = {.slope = xy / xx, .intercept = mean_y - xy / xx * mean_x};
    for (long i = 0; i < count; i++) {
        double height = line.slope * x[i] + line.intercept;
        double error = fabs((y[i] - height) / (height ? height : 1));
        line.mean_error += error / count;
        if (!(error <= line.max_error))
            line.max_error = error;
    }
    return line;
}

OLD_NAME double ls_slope(double *xval, double *yval, int cnt)
{
    return erg_csapp_fit(xval, yval, cnt).slope;
}

OLD_NAME double ls_intercept(double *xval, double *yval, int cnt)
{
    return erg_csapp_fit(xval, yval, cnt).intercept;
}

OLD_NAME double ls_error(double *xval, double *yval, int cnt, ls_err_t etype)
{
    struct line line = erg_csapp_fit(xval, yval, cnt);
    return etype == LS_MAX ? line.max_error : line.mean_error;
}
