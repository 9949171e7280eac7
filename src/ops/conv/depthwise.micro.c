#include "ops/conv/conv.kernel.h"
#include "ops/micro/slide.h"

oc_job *prepare_job(const oc_job_request *request) {
    const depthwise_params *p = request->call->params;
    return prepare_slide(request, &p->window, SLIDE_SUM, &p->weights);
}
