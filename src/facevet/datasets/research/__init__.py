"""Research data sets as they ship. A new one is a module with a `Layout`, listed here."""

from facevet.datasets.research import (
    casia,
    celeb_df,
    celeba_spoof,
    dfdc,
    faceforensics,
    lcc,
    msu,
    nuaa,
    oulu,
    paired,
    replay_attack,
    siw,
)

LAYOUTS = {
    layout.key: layout
    for layout in (
        casia.LAYOUT,
        replay_attack.LAYOUT,
        msu.LAYOUT,
        oulu.LAYOUT,
        lcc.LAYOUT,
        siw.SECOND,
        siw.FIRST,
        nuaa.LAYOUT,
        celeba_spoof.LAYOUT,
        celeb_df.LAYOUT,
        faceforensics.LAYOUT,
        dfdc.LAYOUT,
        paired.UADFV,
        paired.SDFVD,
    )
}
