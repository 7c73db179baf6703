#ifdef GL_ES
precision mediump float;
#endif
uniform sampler2D texture;
varying vec2 uv;

void main(void) {
    vec4 sample = texture2D(texture, uv);
    gl_FragColor = sample;
}
