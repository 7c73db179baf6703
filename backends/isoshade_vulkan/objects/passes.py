"""Render passes. Each orders its attachments against copies and other passes; the rest takes a barrier."""

from typing import NamedTuple

from isoshade.backend import DEPTH, Format, TargetLayout
from isoshade_vulkan.device.api import NULL, UINT32_MAX, CData, DestructionStack, lib, new, structs
from isoshade_vulkan.device.formats import attachment_of, resolves_by_draw, vulkan_format
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.objects.images import UNDEFINED
from isoshade_vulkan.objects.scopes import ATTACHMENTS, COPY, SyncScope

_OUTSIDE = _UNUSED = UINT32_MAX
_AROUND = COPY | ATTACHMENTS


class Use(NamedTuple):
    """How a pass treats an attachment. It leaves the image in the layout in which it found it."""

    layout: int
    cleared: bool
    stencil_cleared: bool = True
    is_slice: bool = False  # a change of its layout would be one of its whole 3d image


def formats_of(layout: TargetLayout) -> tuple[Format, ...]:
    """The images that are drawn to, in the order of their attachments. Any that they resolve into follow."""
    return (*layout.colors, DEPTH) if layout.depth else layout.colors


class RenderPasses(DestructionStack):
    """All the passes for one `TargetLayout` are compatible."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device = device
        self._made: dict[tuple[TargetLayout, tuple[Use, ...]], CData] = {}

    def get(self, layout: TargetLayout, uses: tuple[Use, ...]) -> CData:
        if (layout, uses) not in self._made:
            info = _create_info(layout, uses)
            self._made[layout, uses] = self._device.adopt(self, "RenderPass", lib.vkCreateRenderPass2, info)
        return self._made[layout, uses]

    def compatible(self, layout: TargetLayout) -> CData:
        uses = tuple(Use(attachment_of(format).layout, True) for format in formats_of(layout))
        return self.get(layout, uses if layout.samples == 1 else uses * 2)


def _create_info(layout: TargetLayout, uses: tuple[Use, ...]) -> CData:
    formats, colors = formats_of(layout), len(layout.colors)
    attachments, references = [], []
    for number, use in enumerate(uses):
        resolved, format = number >= len(formats), formats[number % len(formats)]
        attachments.append(_attachment(format, layout, use, resolved))
        used = _UNUSED if resolved and resolves_by_draw(format) else number
        references.append(new("AttachmentReference2", attachment=used, layout=attachment_of(format).layout))
    drawn, resolves = references[: len(formats)], references[len(formats) :]
    depth_resolve = NULL
    if resolves and layout.depth:
        depth_resolve = new(
            "SubpassDescriptionDepthStencilResolve",
            depthResolveMode=lib.VK_RESOLVE_MODE_SAMPLE_ZERO_BIT,
            stencilResolveMode=lib.VK_RESOLVE_MODE_SAMPLE_ZERO_BIT,  # some devices need the two to agree
            pDepthStencilResolveAttachment=resolves[colors],
        )
    subpass = new(
        "SubpassDescription2",
        pNext=depth_resolve,
        colorAttachmentCount=colors,
        pColorAttachments=structs("AttachmentReference2", drawn[:colors]),
        pResolveAttachments=structs("AttachmentReference2", resolves[:colors]) if resolves else NULL,
        pDepthStencilAttachment=drawn[colors] if layout.depth else NULL,
    )
    dependencies = [
        _dependency(_OUTSIDE, _AROUND, 0, ATTACHMENTS),
        _dependency(0, ATTACHMENTS, _OUTSIDE, _AROUND),
    ]
    return new(
        "RenderPassCreateInfo2",
        attachmentCount=len(attachments),
        pAttachments=structs("AttachmentDescription2", attachments),
        subpassCount=1,
        pSubpasses=subpass,
        dependencyCount=len(dependencies),
        pDependencies=structs("SubpassDependency2", dependencies),
    )


def _attachment(format: Format, layout: TargetLayout, use: Use, resolved: bool) -> CData:
    load = "DONT_CARE" if resolved else "CLEAR" if use.cleared else "LOAD"
    has_stencil = format == DEPTH and layout.stencil
    load_stencil = "DONT_CARE" if resolved or not has_stencil else "CLEAR" if use.stencil_cleared else "LOAD"
    return new(
        "AttachmentDescription2",
        format=vulkan_format(format, has_stencil),
        samples=1 if resolved else layout.samples,
        loadOp=getattr(lib, f"VK_ATTACHMENT_LOAD_OP_{load}"),
        storeOp=lib.VK_ATTACHMENT_STORE_OP_STORE,
        stencilLoadOp=getattr(lib, f"VK_ATTACHMENT_LOAD_OP_{load_stencil}"),
        stencilStoreOp=lib.VK_ATTACHMENT_STORE_OP_STORE
        if has_stencil
        else lib.VK_ATTACHMENT_STORE_OP_DONT_CARE,
        initialLayout=use.layout if "LOAD" in (load, load_stencil) or use.is_slice else UNDEFINED,
        finalLayout=use.layout,
    )


def _dependency(source: int, before: SyncScope, destination: int, after: SyncScope) -> CData:
    return new(
        "SubpassDependency2",
        srcSubpass=source,
        dstSubpass=destination,
        srcStageMask=before.stages,
        dstStageMask=after.stages,
        srcAccessMask=before.writes,
        dstAccessMask=after.accesses,
    )
