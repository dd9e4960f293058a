/* The seconds that a function takes, by the K-best scheme and the settings of fcyc.h. */
#ifndef ERGMETER_CSAPP_FSECS_H
#define ERGMETER_CSAPP_FSECS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*fsecs_test_funct)(void *);

void init_fsecs(void);
double fsecs(fsecs_test_funct f, void *argp);

#ifdef __cplusplus
}
#endif

#endif
