#version 410 core

layout(location = 0) out vec4 color;
uniform sampler2D b1_palette;

int escape_time(vec2 c) {
    precise vec2 z = vec2(0.0);
    for (int _step = 0; _step < 64; _step = _step + 1) {
        precise float tmp = z.x * z.x + z.y * z.y;
        if (tmp > 4.0) {
            return _step;
        }
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    }
    return 64;
}

void main() {
    precise vec2 tmp = gl_FragCoord.xy / vec2(128.0) - vec2(2.0);
    precise vec2 tmp_2 = vec2(float(escape_time(tmp)) / 64.0, 0.5);
    color = texture(b1_palette, tmp_2);
}
