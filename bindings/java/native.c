// The native methods of ocellus.Native. After a failure an exception is pending.
#include "ocellus_Native.h"

#include <ocellus/diagnose.h>
#include <ocellus/interop.h>

#include <string.h>

#define NATIVE(name, ...) JNICALL Java_ocellus_Native_##name(JNIEnv *env, jclass self, __VA_ARGS__)

static void *object_of(jlong handle) {
    return (void *)(intptr_t)handle; // NOLINT(performance-no-int-to-ptr)
}

// Null for null.
static jbyteArray to_bytes(JNIEnv *env, const void *data, size_t bytes) {
    if (!data || (*env)->ExceptionCheck(env))
        return NULL;
    // The JVM answers the largest size with its OutOfMemoryError.
    jbyteArray array = (*env)->NewByteArray(env, bytes < INT32_MAX ? (jsize)bytes : INT32_MAX);
    if (array)
        (*env)->SetByteArrayRegion(env, array, 0, (*env)->GetArrayLength(env, array), data);
    return array;
}

static jbyteArray to_text(JNIEnv *env, const char *text) {
    return to_bytes(env, text, text ? strlen(text) : 0);
}

// A null ends the list.
static jobjectArray to_texts(JNIEnv *env, const char *const *texts) {
    int count = 0;
    while (texts[count])
        count++;
    jobjectArray array = (*env)->NewObjectArray(env, count, (*env)->FindClass(env, "[B"), NULL);
    for (int i = 0; array && i < count; i++) {
        jbyteArray text = to_text(env, texts[i]);
        if (!text)
            return NULL;
        (*env)->SetObjectArrayElement(env, array, i, text);
    }
    return array;
}

static jobject construct(JNIEnv *env, const char *class_name, const char *signature,
                         const jvalue *arguments) {
    jclass type = (*env)->ExceptionCheck(env) ? NULL : (*env)->FindClass(env, class_name);
    jmethodID constructor = type ? (*env)->GetMethodID(env, type, "<init>", signature) : NULL;
    return constructor ? (*env)->NewObjectA(env, type, constructor, arguments) : NULL;
}

static void throw_unless(JNIEnv *env, bool ok, const oc_error *error) {
    if (ok)
        return;
    jvalue arguments[] = {{.i = error->status}, {.l = to_text(env, error->message)}};
    jobject exception = construct(env, "ocellus/OcellusException", "(I[B)V", arguments);
    if (exception)
        (*env)->Throw(env, exception);
}

// ---- Devices

JNIEXPORT jbyteArray NATIVE(deviceKind, jint index) {
    return to_text(env, oc_device_kind(index));
}

static char *borrow_text(JNIEnv *env, jbyteArray text) {
    bool can = text && !(*env)->ExceptionCheck(env);
    return can ? (char *)(*env)->GetByteArrayElements(env, text, NULL) : NULL;
}

static void return_text(JNIEnv *env, jbyteArray text, const char *borrowed) {
    if (borrowed)
        (*env)->ReleaseByteArrayElements(env, text, (jbyte *)borrowed, JNI_ABORT);
}

JNIEXPORT jlong NATIVE(openDevice, jbyteArray name, jbyteArray folder, jboolean in_context) {
    oc_device_params params = {.name = borrow_text(env, name),
                               .cache_folder = borrow_text(env, folder)};
    oc_device *device = NULL;
    if (!(*env)->ExceptionCheck(env)) {
        oc_error error;
        device = (in_context ? oc_device_open_in_egl : oc_device_open)(&params, &error);
        throw_unless(env, device, &error);
    }
    return_text(env, name, params.name);
    return_text(env, folder, params.cache_folder);
    return (intptr_t)device;
}

JNIEXPORT void NATIVE(closeDevice, jlong device) {
    oc_device_close(object_of(device));
}

JNIEXPORT jobjectArray NATIVE(describeDevice, jlong device) {
    const oc_device_info *info = oc_device_describe(object_of(device));
    return to_texts(env, (const char *[]){info->name, info->gpu, info->api, info->driver, NULL});
}

JNIEXPORT jobjectArray NATIVE(describeProbe, jint index) {
    oc_probe probe;
    if (!oc_probe_at(index, &probe))
        return NULL;
    return to_texts(env, (const char *[]){probe.name, probe.meaning, probe.remedy, NULL});
}

JNIEXPORT void NATIVE(runProbe, jlong device, jint index) {
    oc_error error;
    throw_unless(env, oc_probe_run(object_of(device), index, &error) == OC_OK, &error);
}

// ---- Plans

JNIEXPORT jlong NATIVE(createPlan, jlong device, jobject model, jint width, jint height,
                       jfloatArray mean_and_std) {
    oc_photo_params photo = {.format = OC_PIXELS_RGBA, .width = width, .height = height};
    if (width) {
        float numbers[6];
        (*env)->GetFloatArrayRegion(env, mean_and_std, 0, 6, numbers);
        memcpy(photo.mean, numbers, sizeof photo.mean);
        memcpy(photo.std, numbers + 3, sizeof photo.std);
    }
    oc_plan_params params = {.inputs = &(oc_input_params){.photo = &photo}, .input_count = !!width};
    oc_error error;
    oc_graph *graph = oc_graph_load_memory((*env)->GetDirectBufferAddress(env, model),
                                           (*env)->GetDirectBufferCapacity(env, model), &error);
    oc_plan *plan = graph ? oc_plan_create(object_of(device), graph, &params, &error) : NULL;
    oc_graph_destroy(graph);
    throw_unless(env, plan, &error);
    return (intptr_t)plan;
}

JNIEXPORT void NATIVE(destroyPlan, jlong plan) {
    oc_plan_destroy(object_of(plan));
}

JNIEXPORT jbyteArray NATIVE(notice, jlong plan) {
    return to_text(env, oc_plan_describe(object_of(plan))->notice);
}

JNIEXPORT jobject NATIVE(tensor, jlong plan, jboolean is_output, jint index) {
    const oc_tensor *tensor = (is_output ? oc_plan_output : oc_plan_input)(object_of(plan), index);
    jlongArray shape = tensor ? (*env)->NewLongArray(env, tensor->rank) : NULL;
    if (!shape)
        return NULL;
    (*env)->SetLongArrayRegion(env, shape, 0, tensor->rank, (const jlong *)tensor->shape);
    jvalue arguments[] = {{.l = to_text(env, tensor->name)},
                          {.l = to_text(env, oc_type_name(tensor->type))},
                          {.l = shape},
                          {.l = to_bytes(env, tensor->data, tensor->bytes)}};
    return construct(env, "ocellus/Tensor", "([B[B[J[B)V", arguments);
}

JNIEXPORT void NATIVE(bindInput, jlong handle, jint index, jobject buffer, jint stride) {
    oc_plan *plan = object_of(handle);
    const oc_photo_params *photo = oc_plan_photo(plan, index);
    const void *data = (*env)->GetDirectBufferAddress(env, buffer);
    size_t bytes = (*env)->GetDirectBufferCapacity(env, buffer);
    oc_error error;
    oc_status status;
    if (photo) {
        oc_image image = {.format = photo->format,
                          .width = photo->width,
                          .height = photo->height,
                          .stride = stride,
                          .data = data,
                          .bytes = bytes};
        status = oc_plan_bind_image(plan, index, &image, &error);
    } else {
        status = oc_plan_bind_input(plan, index, data, bytes, &error);
    }
    throw_unless(env, status == OC_OK, &error);
}

JNIEXPORT void NATIVE(run, jlong handle) {
    oc_plan *plan = object_of(handle);
    oc_error error;
    bool ok = oc_plan_bind_output_resource(plan, 0, NULL, &error) == OC_OK &&
              oc_plan_run(plan, &error) == OC_OK;
    throw_unless(env, ok, &error);
}

JNIEXPORT void NATIVE(runOnTextures, jlong handle, jint input, jfloatArray transform, jint output,
                      jint width, jint height) {
    oc_plan *plan = object_of(handle);
    const oc_photo_params *photo = oc_plan_photo(plan, 0);
    oc_error error = {OC_INVALID, "a texture needs a network that was made for photos"};
    oc_resource from = {.kind = transform ? OC_GL_EXTERNAL_TEXTURE : OC_GL_TEXTURE,
                        .gl = input,
                        .width = photo ? photo->width : 0,
                        .height = photo ? photo->height : 0};
    if (transform)
        (*env)->GetFloatArrayRegion(env, transform, 0, 16, from.transform);
    oc_resource to = {.kind = OC_GL_TEXTURE, .gl = output, .width = width, .height = height};
    bool ok = photo && oc_plan_bind_input_resource(plan, 0, &from, &error) == OC_OK &&
              oc_plan_bind_output_resource(plan, 0, &to, &error) == OC_OK &&
              oc_plan_submit(plan, NULL, &error) == OC_OK;
    throw_unless(env, ok, &error);
}
