#include "workbench/observer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

void wb_notice(const wb_observer *observer, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    if (!observer->notice)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    el_utf8_make_printable(message);
    observer->notice(observer->context, message);
}

void wb_progress(const wb_observer *observer, uint64_t done, double share)
{
    if (observer->progress)
        observer->progress(observer->context, done, share);
}

void wb_begin(const wb_observer *observer, const char *noun)
{
    if (observer->begin)
        observer->begin(observer->context, noun);
}

bool wb_go_on(const wb_observer *observer, el_error *err)
{
    return !observer->is_stopped || !observer->is_stopped(observer->context) ||
           el_fail_stopped(err);
}
