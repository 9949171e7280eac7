// Finds the head of an epilogue.
#include "kernel/operation_codes.kernel.h"
#include "ops/micro/epilogue.h"

#include <fp16.h>
#include <math.h>

static bool read_channel_values(const oc_job_request *request, const epilogue_stage *stage,
                                channel_values *values) {
    if (stage->operand == OPERAND_CONSTANT) {
        uint bits[] = {stage->constant, stage->constant, stage->constant, stage->constant};
        *values = (channel_values){oc_copy(request->scope, bits, sizeof bits), 0};
        return true;
    }
    const tensor *operand = &request->call->launch.operands[stage->operand];
    tensor_layout layout = operand->layout;
    if (layout.outer > 1 || layout.inner > 1 ||
        layout.channels != request->call->launch.output.layout.channels)
        return false;
    *values = (channel_values){operand->memory.address, QUAD_BYTES};
    if (operand->format == FORMAT_WORD)
        return true;
    if (!(request->settled >> (1 + request->call->input_count + stage->operand) & 1))
        return false;
    char *floats = oc_allocate(request->scope, groups_of(operand), QUAD_BYTES);
    decode_quads(decoder_of(operand), operand->memory.address, floats, groups_of(operand));
    values->address = floats;
    return true;
}

static bool take_residual(epilogue *ending, const epilogue_stage *stage) {
    if (stage->operand < 0)
        return false;
    const tensor *operand = ending->residual = &ending->launch->operands[stage->operand];
    ending->head.residual = decoder_of(operand);
    return !memcmp(&operand->layout, &ending->launch->output.layout, sizeof operand->layout);
}

// The step that a stage is, if that may come next; else 0.
static unsigned take_stage(const oc_job_request *request, epilogue *ending, int index) {
    const epilogue_stage *stage = &ending->launch->stages[index];
    epilogue_head *head = &ending->head;
    bool commutes = stage->operation == OP_ADD || stage->operation == OP_MULTIPLY;
    if (stage->keep != KEEP_SAME || stage->operand == OPERAND_KEPT ||
        (stage->reversed && !commutes))
        return 0;
    float constant = stage->operand == OPERAND_CONSTANT ? fp32_from_bits(stage->constant) : NAN;
    switch (stage->operation) {
    case OP_MULTIPLY:
        if ((head->steps & ~HEAD_BIAS) || !read_channel_values(request, stage, &head->scale))
            return 0;
        head->shift = head->bias;
        head->steps = head->steps ? HEAD_SHIFT : 0;
        return HEAD_SCALE;
    case OP_ADD:
        if (head->steps < HEAD_BIAS && read_channel_values(request, stage, &head->bias))
            return HEAD_BIAS;
        return head->steps < HEAD_RESIDUAL && take_residual(ending, stage) ? HEAD_RESIDUAL : 0;
    case OP_LEAKY_RELU:
        return head->steps < HEAD_SLOPE && read_channel_values(request, stage, &head->slope)
                   ? HEAD_SLOPE
                   : 0;
    case OP_HARD_SWISH:
        return head->steps < HEAD_HARD_SWISH ? HEAD_HARD_SWISH : 0;
    case OP_MAXIMUM:
        if (head->steps >= HEAD_FLOOR || isnan(constant))
            return 0;
        head->lowest = constant;
        return HEAD_FLOOR;
    case OP_MINIMUM:
        if (head->steps >= HEAD_CEILING || isnan(constant))
            return 0;
        head->highest = constant;
        return HEAD_CEILING;
    default:
        return 0;
    }
}

static bool is_plain_constant(const epilogue_stage *stage) {
    return stage->operand == OPERAND_CONSTANT && !stage->reversed && stage->keep != KEEP_EXCHANGE;
}

// Whether the stages from that one on read a value that was kept before it.
static bool reads_kept(const kernel_launch *launch, int first) {
    for (int i = first; i < launch->stage_count && launch->stages[i].keep != KEEP_VALUE; i++)
        if (launch->stages[i].operand == OPERAND_KEPT || launch->stages[i].keep == KEEP_EXCHANGE)
            return true;
    return false;
}

// Whether the stage, and the next, only turn levels back into floats. If so, says how.
static bool dequantises(const kernel_launch *launch, int index, decoder *from) {
    const epilogue_stage *stages = &launch->stages[index];
    if (index + 2 > launch->stage_count || stages[0].operation != OP_DEQUANTISE ||
        stages[1].operation != OP_MULTIPLY || !is_plain_constant(&stages[0]) ||
        !is_plain_constant(&stages[1]) || reads_kept(launch, index + 2))
        return false;
    int flip = stages[-1].operation == OP_QUANTISE_INT8 ? 128 : 0;
    *from = (decoder){1, flip, (int)fp32_from_bits(stages[0].constant) + flip,
                      fp32_from_bits(stages[1].constant)};
    return from->scale != 0;
}

static void prepare_rest(const oc_job_request *request, epilogue *ending, int first) {
    oc_kernel_call *call = oc_copy(request->scope, request->call, sizeof *call);
    call->launch.stage_count -= first;
    memmove(call->launch.stages, call->launch.stages + first,
            call->launch.stage_count * sizeof(epilogue_stage));
    epilogue *rest = OC_NEW(request->scope, epilogue, 1);
    prepare_epilogue(&(oc_job_request){request->scope, call, request->settled, request->is_plain},
                     rest);
    ending->rest = rest;
}

// Saturation joins the head's clamp.
static void take_quantising(const oc_job_request *request, epilogue *ending) {
    const kernel_launch *launch = ending->launch;
    const epilogue_stage *first = &launch->stages[ending->head_stages];
    bool divides = first->operation == OP_DIVIDE;
    int end = ending->head_stages + 1 + divides;
    if (end > launch->stage_count)
        return;
    const epilogue_stage *last = first + divides;
    float divisor = divides ? fp32_from_bits(first->constant) : 1;
    if ((last->operation != OP_QUANTISE_INT8 && last->operation != OP_QUANTISE_UINT8) ||
        !is_plain_constant(first) || !is_plain_constant(last) ||
        !(divisor > 1e-20f && divisor < 1e20f) ||
        (end == launch->stage_count ? launch->output.format == FORMAT_WORD
                                    : !dequantises(launch, end, &ending->rest_decoder)))
        return;
    if (end < launch->stage_count)
        prepare_rest(request, ending, end + 2);
    epilogue_head *head = &ending->head;
    float zero_point = fp32_from_bits(last->constant);
    float bottom = (last->operation == OP_QUANTISE_INT8 ? -128.0f : 0.0f) - zero_point;
    head->lowest = fminf(fmaxf(head->lowest, bottom * divisor), (bottom + 255) * divisor);
    head->highest = fminf(fmaxf(head->highest, bottom * divisor), (bottom + 255) * divisor);
    head->divisor = divisor;
    head->reciprocal = 1 / divisor;
    head->zero_point = (int)zero_point;
    head->steps = (head->steps & ~(HEAD_FLOOR | HEAD_CEILING)) | HEAD_QUANTISE;
    ending->head_stages = end;
}

void prepare_epilogue(const oc_job_request *request, epilogue *ending) {
    const kernel_launch *launch = &request->call->launch;
    int used = launch->output.layout.channels % 4;
    *ending = (epilogue){.launch = launch,
                         .head = {.lowest = -INFINITY, .highest = INFINITY},
                         .ragged_group = used ? groups_of(&launch->output) - 1 : -1,
                         .ragged_lanes = (int4){0, 1, 2, 3} < used};
    if (launch->output.layout.inner < WIDE_QUADS || launch->output.layout.inner == 1 ||
        reads_kept(launch, 0))
        return;
    for (; ending->head_stages < launch->stage_count; ending->head_stages++) {
        unsigned step = take_stage(request, ending, ending->head_stages);
        if (!step)
            break;
        ending->head.steps |= step;
    }
    take_quantising(request, ending);
    if (ending->head.steps & HEAD_RESIDUAL && ending->residual->format != FORMAT_WORD)
        ending->head.steps |= HEAD_BYTE_RESIDUAL;
    ending->is_all_head =
        ending->head_stages == launch->stage_count &&
        (launch->output.format == FORMAT_WORD || (ending->head.steps & HEAD_QUANTISE));
}
