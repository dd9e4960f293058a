/* The least-squares line through cnt points. */
#ifndef ERGMETER_CSAPP_LSQUARE_H
#define ERGMETER_CSAPP_LSQUARE_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { LS_AVG, LS_MAX } ls_err_t;

double ls_slope(double *xval, double *yval, int cnt);
double ls_intercept(double *xval, double *yval, int cnt);
/* The mean or the largest distance of a point from the line, as a fraction of the line's height there. */
double ls_error(double *xval, double *yval, int cnt, ls_err_t etype);

#ifdef __cplusplus
}
#endif

#endif
