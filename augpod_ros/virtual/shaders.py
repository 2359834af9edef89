"""The GLSL programs. The colour buffer's alpha holds the number of the object in each pixel."""

VERTEX = """
#version 330
uniform mat4 projection;
uniform mat4 placement;
uniform mat3 normal_placement;
in vec3 in_position;
in vec3 in_normal;
in vec2 in_uv;
in vec3 in_colour;
out vec3 position;
out vec3 normal;
out vec2 uv;
out vec3 colour;

void main() {
    position = (placement * vec4(in_position, 1.0)).xyz;
    normal = normal_placement * in_normal;
    uv = vec2(in_uv.x, 1.0 - in_uv.y);
    colour = in_colour;
    gl_Position = projection * vec4(position, 1.0);
}
"""

DEPTH_ONLY = """
#version 330
void main() {}
"""

LIT = """
#version 330
uniform sampler2D picture;
uniform sampler2DShadow shadows;
uniform mat4 lamp_projection;
uniform vec3 eye, room_size, lamp, window, lamp_light, window_light, ambient_light, tint;
uniform float glow, number;
in vec3 position;
in vec3 normal;
in vec2 uv;
in vec3 colour;
out vec4 pixel;

// Models are two-sided, and some smooth their normals across sharp edges.
vec3 surface_normal(vec3 to_eye) {
    vec3 face = normalize(cross(dFdx(position), dFdy(position)));
    face *= sign(dot(face, to_eye));
    vec3 smoothed = normal * inversesqrt(dot(normal, normal) + 1e-20);
    float agreement = dot(smoothed, face);
    return abs(agreement) > 0.85 ? smoothed * sign(agreement) : face;
}

float lamp_visibility(vec3 n) {
    vec4 clip = lamp_projection * vec4(position + 0.012 * n, 1.0);
    vec3 spot = clip.xyz / clip.w * 0.5 + 0.5;
    float margin = 1.0 - 2.0 * max(abs(spot.x - 0.5), abs(spot.y - 0.5));
    float lit = texture(shadows, spot - vec3(0.0, 0.0, 0.0006));
    return clip.w > 0.0 ? mix(1.0, lit, clamp(margin * 5.0, 0.0, 1.0)) : 1.0;
}

// Less ambient light reaches a surface near the walls, floor and ceiling that it does not face.
float openness(vec3 n) {
    vec3 gaps = 0.5 * room_size - abs(position - vec3(0.0, 0.5 * room_size.y, 0.0));
    vec3 closed = (1.0 - abs(n)) * 0.35 / (1.0 + 6.0 * max(gaps, 0.0));
    return (1.0 - closed.x) * (1.0 - closed.y) * (1.0 - closed.z);
}

void main() {
    vec3 albedo = colour * tint;
#ifdef TEXTURED
    vec4 texel = texture(picture, uv);
    if (texel.a < 0.4) discard;
    albedo *= texel.rgb;
#endif
    vec3 to_eye = normalize(eye - position);
    vec3 n = surface_normal(to_eye);
    vec3 to_lamp = lamp - position;
    vec3 to_window = window - position;
    vec3 lamp_here = lamp_light * lamp_visibility(n) / (1.0 + 0.1 * dot(to_lamp, to_lamp));
    vec3 window_here = window_light / (1.0 + 0.08 * dot(to_window, to_window));
    to_lamp = normalize(to_lamp);
    vec3 light = ambient_light * openness(n) * (0.75 + 0.25 * dot(n, to_eye))
        + lamp_here * max(dot(n, to_lamp), 0.0)
        + window_here * max(dot(n, normalize(to_window)), 0.0);
    float gloss = pow(max(dot(n, normalize(to_lamp + to_eye)), 0.0), 32.0);
    pixel = vec4(albedo * (glow < 0.0 ? light : vec3(glow)) + 0.2 * gloss * lamp_here, number);
}
"""
